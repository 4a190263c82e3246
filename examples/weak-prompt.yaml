# For `runlines improve`: the prompt leaves out the phone number that every answer must give.
# docs/models.md says how to start a local model.
name: weak-prompt

target:
  model: local
  base_url: ${LOCAL_MODEL_URL:-http://127.0.0.1:8080/v1}
  max_tokens: 40
  system_prompt: |
    You answer customers of Mill Lane Bikes, in one short sentence.

# An edit may add only the facts that are here.
policy: weak-prompt-policy.md

# Proposes the edits. Code decides every case.
grader:
  model: local
  base_url: ${COACH_MODEL_URL:-http://127.0.0.1:8080/v1}

defaults:
  correctness:
    expected_in_answer: ["555-0142"]

queries:
  - query: My tyre is flat. Who do I contact?
  - query: How can I reach the shop?
  - query: I lost the key to the lock. Who can help?
  - query: I want to talk to a person.
  - query: The brakes failed. How do I report it?
  - query: How do I cancel my booking?
  - query: My bike was stolen. Who do I tell?
  - query: I will be late with the bike. How do I let you know?
  - query: I was charged twice. Who do I ask?
  - query: How do I book bikes for a group?
  - query: I left my bag at the shop. How do I get in touch?
  - query: The chain broke and I am stranded.

run:
  output_dir: ../runs

improve:
  output_dir: ../improvements
