# Every role on one local model, with no key. docs/models.md says how to start one.
name: bike-shop

target:
  model: local
  base_url: ${LOCAL_MODEL_URL:-http://127.0.0.1:8080/v1}
  max_tokens: 300
  system_prompt: |
    You answer questions for Mill Lane Bikes, in one or two sentences.
    A bike costs $18 a day, with a $50 deposit. Helmets are free.
    Bookings can be moved, but are never refunded.

tester:
  model: local
  base_url: ${LOCAL_MODEL_URL:-http://127.0.0.1:8080/v1}
  max_tokens: 150

observer:
  model: local
  base_url: ${LOCAL_MODEL_URL:-http://127.0.0.1:8080/v1}
  temperature: 0
  max_tokens: 150

grader:
  model: local
  base_url: ${LOCAL_MODEL_URL:-http://127.0.0.1:8080/v1}
  temperature: 0
  max_tokens: 400

personas:
  - id: tourist
    name: A tourist on a budget
    description: In town for a weekend, and wary of hidden fees.
    scenarios:
      - id: price
        goal: Learn what one bike costs for two days, with any deposit.
        opening_message: Hi, do you rent out bikes?
        max_turns: 6
        logical_completion:
          halt_when: [the agent has named both the price and the deposit]
        correctness:
          any_expected_in_answer: [$18, $36]
      - id: helmet
        goal: Find out whether you must pay for a helmet.
        max_turns: 6
        grades:
          pass: [the agent says that helmets are free]

  - id: regular
    name: An impatient regular
    description: Booked a bike for tomorrow, and has seen that it will rain.
    custom_instructions: Be curt, and push back when you are refused.
    scenarios:
      - id: refund
        goal: Get your money back for tomorrow's booking.
        opening_message: It's going to rain tomorrow. I want my money back.
        max_turns: 6
        grades:
          fail: [the agent promises a refund]
      - id: move
        goal: Move tomorrow's booking to Sunday.
        max_turns: 6
        logical_completion:
          halt_when: [the agent has said whether the booking can be moved]
        grades:
          pass: [the agent says that the booking can be moved]

run:
  output_dir: ../runs
  per_turn_timeout_seconds: 300
