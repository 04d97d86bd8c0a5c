# Sends the attempts that list_attempts names as a stream of archives, without the files that list_received names.
: "${pp_job-}" # Inputs from the controller, with list_attempts, list_received.
lock_for_transfer
! is_under_slurm || keep_slurm_words
cd "$pp_job/runs" || exit
list_attempts | while read -r pp_attempt; do
    [ -e "$pp_attempt/SHA256SUMS" ] || seal_attempt "$pp_attempt" || exit
done || exit
# GNU tar would read a backslash in the name of an output as an escape.
{ list_received; pp_say -; list_attempts | xargs sh -c 'find "$@" -type f -o -type d -empty' -; } |
    awk '!listed { received[$0]; listed = $0 == "-"; next } !($0 in received)' |
    tr '\n' '\0' | TAR_OPTIONS=--no-unquote xargs -0 -r tar -cf -
