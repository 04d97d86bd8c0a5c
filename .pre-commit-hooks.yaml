- id: perfplan-validate
  name: perfplan validate
  description: Checks every experiment, since an edit to one file can break those that extend it.
  entry: perfplan validate .
  language: python
  files: \.ya?ml$
  pass_filenames: false
