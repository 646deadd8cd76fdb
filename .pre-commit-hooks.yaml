# Name your checks with `args: [--with, checks]`. It needs `stepwell` on the path.
# pre-commit passes only the files that changed, so a `validate_all` sees only those.
- id: stepwell-validate
  name: stepwell validate
  description: Run sandboxed checks over the files that changed
  entry: stepwell validate --allow-no-files
  language: system
  require_serial: true
  # The examples for `validate --test` are wrong on purpose.
  exclude: '\.test/(pass|fail)/'
