# stepwell-expect: write-all, unpinned-action, unknown-job
on: push
permissions: write-all
jobs:
  release:
    needs: [biuld]
    runs-on: ubuntu-latest
    steps:
      - uses: someone/release@v1
