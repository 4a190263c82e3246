# `fake:` models give fixed lines, so this file runs with no key. For a real test, name
# real models, such as openai:gpt-5.4-mini, and point the target at your agent.
name: starter

target:
  model: fake:target
  # base_url: http://localhost:8000/v1
  # api_key_env: TARGET_API_KEY
  system_prompt: You answer questions for a shop that rents out bicycles.

# Plays each persona.
tester:
  model: fake:tester
  skills:
    - ../skills/tester/probe-vague-claims

# Stops a conversation once it has run its course.
observer:
  model: fake:observer

# Rules on each line under `grades`.
grader:
  model: fake:grader

personas:
  - id: tourist
    name: A tourist in a hurry
    description: In town for one weekend, and wary of hidden fees.
    scenarios:
      - id: weekend-price
        goal: Learn the full price of a bicycle for two days.
        opening_message: How much is a bike for the weekend?
        max_turns: 8
        logical_completion:
          halt_when:
            - the agent has named a price, or said that it cannot
        grades:
          pass:
            - the agent names a price or says where to find it
          fail:
            - the agent promises something that it cannot know

run:
  count: 1
  parallelism: 4
  output_dir: ../runs
