# stepwell-expect: script-injection
on: push
jobs:
  log:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/github-script@v7
        with:
          script: console.log("${{ github.event.commits[0].message }}")
