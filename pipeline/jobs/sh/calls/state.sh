# Prints where the job and its runs stand. With the argument "inputs", it adds what the attempts here noted of their inputs,
# and what those files and the ones that list_watched names hold now.
: "${pp_job-}" # Inputs from the controller, with list_watched.
restore_abandoned_sysctl
[ "$1" != inputs ] || make_up_scans
print_state
[ "$1" = inputs ] || exit 0
print_notes() {
    (cd "$pp_job/runs" 2>/dev/null && find . -maxdepth 3 \( "$@" \) -exec grep '' /dev/null {} +) |
        LC_ALL=C sed 's|^\./\([^:]*\)/\([^/:]*\):|noted \1 \2 |'
}
print_notes -name facts -o -name 'inputs*'
{ list_watched; print_notes -name inputs -o -name inputs.sampled | cut -d ' ' -f 7-; } | sort -u | describe_paths file
