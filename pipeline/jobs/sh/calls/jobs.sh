# Prints the id of each result that has a folder in the experiment's.
for pp_other in "$pp_site"/result-*; do
    [ ! -d "$pp_other" ] || pp_say "${pp_other##*/result-}"
done
