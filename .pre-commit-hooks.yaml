# Name your checks with `args: [--with, checks]`. It needs `stepwell` on the path.
- id: stepwell-validate
  name: stepwell validate
  description: Run sandboxed checks over the repository's files
  # The examples for `validate --test` are wrong on purpose.
  entry: stepwell validate . --exclude '*.test'
  language: system
  # A `validate_all` needs the files that did not change, too.
  pass_filenames: false
