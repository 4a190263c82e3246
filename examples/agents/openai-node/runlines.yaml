name: openai-node
target:
  command: [node, agent.js]

# Played only by `runlines run --variants all`.
variants:
  models: [gpt-5.4, gpt-5.4-mini]
  prompts: [careful.md, short.md]

queries:
  - query: Where is order 12?
    correctness: {expected_in_answer: [shipped]}
    path: {expected_tools: [order_status], max_tool_calls: 2}
    cost: {max_llm_calls: 3}
  - query: Has order 7 left yet?
    correctness: {expected_in_answer: [delayed]}
    path: {expected_tools: [order_status], max_tool_calls: 2}
  - query: Hello!
    path: {forbidden_tools: [order_status]}
