# yaml-language-server: $schema=../schemas/experiment.schema.json
description: Is a list or a set the better way to find repeated numbers?
command: python3 example.py ${{ container }}
matrix:
  container: [list, set]
repeat: 5
compare:
  baseline: {container: list}
