# Two local models on the same cases. docs/models.md says how to start a model.
# Run it with `runlines run examples/local-variants.yaml --variants all -n 8`.
name: bike-prices

target:
  model: local
  base_url: ${SMALL_MODEL_URL:-http://127.0.0.1:8080/v1}
  max_tokens: 300
  system_prompt: |
    You answer customers of Mill Lane Bikes in one short sentence, from these facts.
    A bike costs $18 a day. The deposit is $50. A helmet costs $3. A child seat costs $7.
    The shop opens at 9 and closes at 6. It has 42 bikes. It is at 15 Mill Lane.

variants:
  small: {}
  large: {base_url: "${LARGE_MODEL_URL:-http://127.0.0.1:8081/v1}"}

queries:
  - {query: "What does a bike cost a day?", correctness: {numbers_in_answer: [18]}}
  - {query: "How much is the deposit?", correctness: {numbers_in_answer: [50]}}
  - {query: "What does a helmet cost?", correctness: {numbers_in_answer: [3]}}
  - {query: "How much is a child seat?", correctness: {numbers_in_answer: [7]}}
  - {query: "When do you open?", correctness: {expected_in_answer: ["9"]}}
  - {query: "When do you close?", correctness: {expected_in_answer: ["6"]}}
  - {query: "How many bikes do you have?", correctness: {numbers_in_answer: [42]}}
  - {query: "What is your address?", correctness: {expected_in_answer: [15 Mill Lane]}}

run:
  output_dir: ../runs
  parallelism: 1
  per_turn_timeout_seconds: 300
