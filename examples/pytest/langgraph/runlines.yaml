target:
  runner: desk:answer

defaults:
  path: {hard: true}

queries:
  - id: status
    query: Where is order 12?
    correctness: {expected_in_answer: [shipped]}
    path: {expected_tools: [order_status], expected_handoffs_available: [billing], handoff_count: 0}
  - id: refund
    query: Please refund order 7.
    path:
      expected_handoff: billing
      tool_args: [{tool: refund, args: {order: 7}}]
    span_assertions:
      - selector: {kind: NODE, name: billing}
        asserts: [{type: contains, field: output_data, value: is refunded}]
