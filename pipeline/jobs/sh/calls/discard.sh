# Removes the attempts that list_attempts names, and the result's folder once it holds no others.
# With the argument "all", the experiment's files and work folders go too.
job_is_alive && exit 0

# on_cards COMMAND: in the experiment's folder on each card that it has used. One that is down has lost it anyway.
on_cards() {
    for pp_file in "$pp_site"/on-mic*; do
        [ -e "$pp_file" ] || continue
        (read -r PATH <"$pp_file" && card_ssh "${pp_file##*/on-}" "cd /tmp/perfplan-$(id -u)/${pp_site##*/} && $1") </dev/null
    done >/dev/null 2>&1
}

if cd "$pp_job/runs" 2>/dev/null; then
    list_attempts | xargs rm -rf
    rmdir ./* 2>/dev/null
    cd / && rmdir "$pp_job/runs" 2>/dev/null && rm -rf "$pp_job" && on_cards "rm -f awaited/$pp_id-*"
fi
if [ "${1-}" = all ]; then
    pp_needed=
    for pp_other in "$pp_site"/result-*; do
        [ ! -d "$pp_other" ] || pp_needed=yes
    done
    [ -n "$pp_needed" ] || { on_cards "cd .. && rm -rf ${pp_site##*/}"; rm -rf "$pp_site"; }
fi
rmdir "$pp_site" 2>/dev/null
exit 0
