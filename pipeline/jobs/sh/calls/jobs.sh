# Prints the id of each result that has a folder in the experiment's.
print_results
