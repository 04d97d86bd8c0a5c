description: What holds the memory, and how much does a stream save?
command: python3 words.py ${{ reader }}
analysis: memory-consumption
matrix:
  reader: [list, stream]
repeat: 3
compare: {baseline: {reader: list}, metric: peak_memory}
