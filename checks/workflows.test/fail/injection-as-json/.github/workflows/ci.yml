# stepwell-expect: script-injection
on: issues
jobs:
  greet:
    runs-on: ubuntu-latest
    steps:
      - run: echo '${{ toJSON(github.event) }}'
