# stepwell-expect: script-injection
on: issues
jobs:
  greet:
    runs-on: ubuntu-latest
    steps:
      - run: echo "${{ github.event.issue.title || 'untitled' }}"
