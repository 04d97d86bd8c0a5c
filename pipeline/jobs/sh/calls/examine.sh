# examine digests | follow | mentions WORD...: works on the files that standard input names, one a line.
# sort reads all of them before anything is printed, so neither side waits for the other.
: "${pp_job-}" "${pp_scratch_dir-}" # Inputs from the controller.
pp_paths=$(sort)
for_paths() {
    tr '\n' '\0' | xargs -0 -r "$@" 2>/dev/null
}
if [ "$1" = digests ]; then
    pp_say "$pp_paths" | for_paths sha256sum | sed 's/^/sum /'
    # shellcheck disable=SC2016
    pp_say "$pp_paths" | grep -E '\.ya?ml$' | for_paths awk 'FNR == 1 { print "yaml " FILENAME } FNR < 200 && /^[^ \t#]/ { print "line " $0 }'
elif [ "$1" = follow ]; then
    pp_say "$pp_paths" >"$pp_job/watch/followed"
else
    shift
    { pp_say "$pp_paths"; find "$pp_scratch_dir/files" -type f -size -65536k 2>/dev/null; } | LC_ALL=C for_paths grep -aohwF "$(printf '%s\n' "$@")" | sort -u | sed 's/^/found /'
fi
exit 0
