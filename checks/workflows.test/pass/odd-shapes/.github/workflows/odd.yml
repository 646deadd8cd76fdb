null
---
[1, 2]
---
{on: 1, jobs: text}
---
{on: [pull_request_target], jobs: {a: null, b: {needs: {}, steps: [null, 1, {uses: [], run: {}}, {uses: actions/checkout@v4}]}}}
