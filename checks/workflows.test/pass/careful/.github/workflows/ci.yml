on: pull_request_target
permissions: {contents: read}
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/own
      - uses: docker://alpine:3.21
      - uses: someone/action@0123456789abcdef0123456789abcdef01234567
      - run: echo "$TITLE" ${{ github.event.pull_request.number }}
        env:
          TITLE: ${{ github.event.pull_request.title }}
      - run: echo ${{ contains(github.event.pull_request.title, '(wip)') }} ${{ github.head_ref == 'main' }}
  test:
    needs: build
    uses: ./.github/workflows/test.yml
