# One lock for each user and node, without flock, which small systems lack.
#
# A ticket is a FIFO that its owner holds open on descriptor 9, so it dies with its owner and a waiter sleeps in
# `read`. Tickets sort by age, and the lock is held once all older ones are dead. Whoever finds a younger ticket
# steps back, because its owner may have looked before ours was there.
: "${pp_scratch_dir-}" "${pp_runtime-}" "${pp_identity-}" # Inputs from the controller and lib/.

# take_lock MARK DESCRIPTION: prints "waiting DESCRIPTION" for each holder that it waits for.
take_lock() {
    enter_runtime
    while :; do
        draw_ticket "$1" "$2"
        for pp_youngest in "$pp_runtime"/*.ticket; do :; done
        [ "$pp_youngest" != "$pp_ticket" ] || break
        release_lock
        outlive_ticket "$pp_youngest"
    done
    for pp_older in "$pp_runtime"/*.ticket; do
        [ "$pp_older" != "$pp_ticket" ] || break
        outlive_ticket "$pp_older"
    done
    # These files were left by a process that died while it queued for the lock.
    for pp_file in "$pp_runtime"/*.ticket.owner; do
        pp_owner=${pp_file%.ticket.owner}
        pp_owner=${pp_owner##*-}
        [ -e "${pp_file%.owner}" ] || identify_process "$pp_owner" || rm -f "$pp_file" "${pp_file%.owner}.new"
    done
}

lock_is_held() {
    for pp_file in "$pp_runtime"/*.ticket.owner; do
        { read -r pp_owner _ <"$pp_file"; } 2>/dev/null && is_alive "$pp_owner" && return
    done
    return 1
}

release_lock() {
    rm -f "$pp_ticket" "$pp_ticket.owner"
    exec 9>&-
}

draw_ticket() {
    read -r pp_uptime _ </proc/uptime
    pp_ticket=$pp_runtime/$(printf '%010d%s-%d' "${pp_uptime%.*}" "${pp_uptime#*.}" $$).ticket
    identify_process $$
    pp_say "$pp_identity $1 $2" >"$pp_ticket.owner" && mkfifo "$pp_ticket.new" || exit
    exec 9<>"$pp_ticket.new"
    mv "$pp_ticket.new" "$pp_ticket" || exit
}

outlive_ticket() {
    pp_owner='' pp_owner_mark=''
    { read -r pp_owner pp_owner_mark pp_description <"$1.owner"; } 2>/dev/null
    if is_alive "$pp_owner"; then
        if [ "$pp_owner_mark" = "transfer:${pp_scratch_dir##*/}" ]; then
            # An experiment makes one transfer at a time, so this one was stranded by a link that stalled.
            end_tree "$pp_owner_mark" "${pp_owner%%:*}"
        else
            pp_say "waiting $pp_description (pid ${pp_owner%%:*})"
        fi
    fi
    await_holders "$1"
    # A ticket that is still there was never released: what its owner started may be running.
    [ ! -e "$1" ] || [ -z "$pp_owner_mark" ] || end_tree "$pp_owner_mark"
    rm -f "$1" "$1.owner"
}
