# list LIMIT [keep]: prints the clock, the mounts and the watched files. With "keep", the next job starts from them.
: "${pp_job-}" # Inputs from the controller, with list_newer_in_packages, list_unread, write_files, list_watched.
enter_runtime
# BusyBox's find lacks -printf.
pp_has_printf=$(find / -prune -printf yes 2>/dev/null)
pp_say "clock $(date +%s.%N)"
sed -n 's/^btime /boot /p' /proc/stat
sed 's/^/mount /' /proc/mounts
[ ! -e "$pp_job/queue" ] || list_files "$pp_job/queue" | sed 's/^/last-job /'
list_newer_in_packages | sed 's/^/patched /'
pp_say files
if [ -n "${2-}" ]; then
    # Linux notes only the first read after a change, which may have been the user's. This makes it note the next.
    list_unread | tr '\n' '\0' | xargs -0 -r touch -a -c 2>/dev/null
    make_private "$pp_job/runs"
    rm -rf "$pp_job/watch" && mkdir "$pp_job/watch" && cd "$pp_job/watch" && write_files || exit
    pp_say "pp_has_printf=$pp_has_printf" >>list.sh
    list_watched | head -n "$1" | tee listing | LC_ALL=C sed 's/^/file /'
    [ "$(wc -l <listing)" -lt "$1" ] || rm -rf "$pp_job/watch"
else
    list_watched | head -n "$1" | LC_ALL=C sed 's/^/file /'
fi
pp_say listed
