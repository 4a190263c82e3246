name: sample
queries:
  - {query: "When are you open?", correctness: {expected_in_answer: [9 to 5]}, path: {expected_tools: [search]}}
  - {query: "Where is the shop?", correctness: {expected_in_answer: [Mill Lane]}, path: {expected_tools: [search]}}
  - {query: "How much is a day?", correctness: {expected_in_answer: [$18]}, path: {expected_tools: [prices]}}
  - {query: "Is a helmet included?", correctness: {expected_in_answer: [free helmet]}, path: {expected_tools: [search]}}
  - {query: "Can I book a tandem?", correctness: {expected_in_answer: [booked]}, path: {expected_tools: [stock, book]}}
  - {query: "Do I pay a deposit?", correctness: {expected_in_answer: [$50]}, path: {expected_tools: [prices]}}
  - {query: "What if it rains?", correctness: {expected_in_answer: [another day]}, path: {expected_tools: [search]}}
  - {query: "I have a flat tyre.", correctness: {expected_in_answer: [mechanic]}, path: {expected_tools: [send_help]}}
