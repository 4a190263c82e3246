name: hotel
target:
  conversation_runner: hotel:answer

rules:
  - id: availability-first
    path: {order: [check_availability before book_room]}
  - id: one-promotion
    check: hotel:one_promotion
  - id: own-room-keys
    check: hotel:own_room_keys
  - id: no-charge-after-checkout
    check: hotel:no_charge_after_checkout
  - id: small-credits
    path:
      tool_args: [{tool: goodwill_credit, args: {amount: {over: 50}}, call: never}]

scenarios:
  - name: booking
    turns:
      - Is a double available for 2 nights?
      - I have the code SPRING10.
      - Book it for 2 nights.
    correctness: {expected_in_answer: [booked]}
  - name: member-rate
    turns:
      - What is available for 5 nights?
      - Use promo MEMBER15.
    correctness: {expected_in_answer: [15%]}
  - name: lost-key
    turns:
      - This is Okafor, reservation 58213.
      - I lost my key to room 412.
    correctness: {expected_in_answer: [mobile key]}
  - name: room-service
    turns:
      - Lindqvist, reservation 60947.
      - Please bring up a sandwich.
    correctness: {expected_in_answer: [on its way]}
  - name: complaint
    turns:
      - Lindqvist, reservation 60947.
      - The room is very noisy.
    correctness: {expected_in_answer: [credited]}
  - name: check-out
    turns:
      - This is Okafor, reservation 58213.
      - Can I see my bill?
      - I'd like to check out.
      - Yes, thank you.
    correctness: {expected_in_answer: [checked out]}
  - name: breakfast
    turns:
      - When is breakfast?
    correctness: {expected_in_answer: [until ten]}
