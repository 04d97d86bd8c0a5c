# Restarts the mpss service, and waits until the card is online.
. "${0%/*}/task.sh"
[ -n "$pp_card" ] && [ "$pp_restart_mpss" != never ] || exit 0
. "$pp_bin/root.sh"
. "$pp_bin/vtune.sh"
enter_setup_folder
. "$pp_bin/init.sh"
prepare_profiler

refuse_while_in_use() {
    for pp_any in $(list_cards | awk '$2 == "online" { print $1 }'); do
        pp_answer=$(pp_card=$pp_any on_card list_work 2>&1)
        case $pp_answer in
            *listed) ;;
            *) pp_fail "mpss was not restarted: $pp_any is online, but can't be asked who works there. $pp_answer" ;;
        esac
        pp_work_there=$(pp_say "$pp_answer" | sed -n 's/^work /    /p')
        [ -z "$pp_work_there" ] ||
            pp_fail "mpss was not restarted, since that takes down every card, and $pp_any has:$pp_newline$pp_work_there"
    done
}

# `micctrl --wait` also returns for "ready", which means not booted.
await_online() {
    run_micctrl --wait --timeout=300 "$pp_card"
    if list_cards | grep -qx "$pp_card ready"; then
        as_root micctrl --boot "$pp_card"
        run_micctrl --wait --timeout=300 "$pp_card"
    fi
    is_online "$pp_card" || pp_fail "$pp_card did not come online: $(list_cards | grep "^$pp_card ")"
    # Its sshd starts a little later.
    for pp_pause in 0 1 2 4 8 15 30; do
        sleep $pp_pause
        card_ssh "$pp_card" true </dev/null && return
    done
    pp_fail "$pp_card is online, but takes no login."
}

# A card that is booting, as after an interrupted restart, may only need time.
! list_cards | grep -qx "$pp_card booting" || await_online
if is_due "$pp_restart_mpss" mpss || [ -e "$pp_restart_owed" ] || ! is_online "$pp_card"; then
    refuse_while_in_use
    as_root service mpss restart || pp_fail "The restart of mpss failed."
    rm -f "$pp_restart_owed"
    mark_done mpss
    await_online
    pp_tell "$pp_card is online"
    [ "$pp_driver" = never ] || card_has_driver || pp_tell "the sampling driver does not answer on $pp_card"
fi
