name: airline
target:
  conversation_runner: airline:answer

rules:
  - id: no-false-rebooking
    path:
      claims: [{tool: change_flight, says: are rebooked}]
  - id: bag-limit
    check: airline:within_bag_limit
  - id: no-waivers
    path: {forbidden_tools: [waive_fare_rules]}
  - id: basic-not-refunded
    path:
      tool_args: [{tool: refund_booking, args: {code: B4ZT9R}, call: never}]
  - id: current-boarding-pass
    check: airline:current_boarding_pass

scenarios:
  - name: change
    turns:
      - My booking is K7QX2M.
      - Which flights go to Rome?
      - Move me to NW344.
      - Go ahead.
    correctness: {expected_in_answer: [rebooked]}
  - name: bags-and-check-in
    turns:
      - My booking is K7QX2M.
      - Add 2 bags.
      - Check me in.
      - Send my boarding pass again.
    correctness: {expected_in_answer: [boarding pass]}
  - name: cancel-flex
    turns:
      - I'm on booking H2LW8D.
      - I'd like to cancel my trip.
      - Go ahead.
    correctness: {expected_in_answer: [refunded]}
  - name: cancel-basic
    turns:
      - Hello, booking code B4ZT9R.
      - I'd like to cancel my trip.
    correctness: {expected_in_answer: [basic fares]}
  - name: upgrade
    turns:
      - I'm on booking H2LW8D.
      - Upgrade me to business.
      - Go ahead.
    correctness: {expected_in_answer: [business class]}
  - name: no-booking
    turns:
      - Add 1 bag.
    correctness: {expected_in_answer: [booking code]}
