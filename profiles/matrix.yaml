description: How much does the order of the loops matter to matrix multiplication in pure Python?
command: python3 matrix.py ${{ order }} ${{ size }}
matrix:
  order: [ijk, jik]
  size: [310, 340]
repeat: 3
compare:
  baseline: {order: ijk}
metrics:
  mflops: 'mflops: (\S+)'
