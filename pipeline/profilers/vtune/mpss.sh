# Restarts the mpss service, and waits until the card is online.
# It calls list_cards, on_card, run_micctrl, is_online from card-host.sh; card_ssh from card.sh.
: "${pp_restart_mpss-}" "${pp_driver-}" # Inputs from the case's script.
: "${pp_bin-}" "${pp_newline-}" # Inputs from task.sh.
: "${pp_restart_owed-}" # Inputs from root.sh, with as_root, is_due, mark_done, card_has_driver.
. "${0%/*}/task.sh"
[ -n "$pp_target" ] && [ "$pp_restart_mpss" != never ] || exit 0
. "$pp_bin/root.sh"

refuse_while_in_use() {
    for pp_any in $(list_cards | awk '$2 == "online" { print $1 }'); do
        pp_answer=$(pp_target=$pp_any on_card list_work 2>&1)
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
    run_micctrl --wait --timeout=300 "$pp_target"
    if list_cards | grep -qx "$pp_target ready"; then
        as_root micctrl --boot "$pp_target"
        run_micctrl --wait --timeout=300 "$pp_target"
    fi
    is_online "$pp_target" || pp_fail "$pp_target did not come online: $(list_cards | grep "^$pp_target ")"
    # Its sshd starts a little later.
    for pp_pause in 0 1 2 4 8 15 30; do
        sleep $pp_pause
        card_ssh "$pp_target" true </dev/null && return
    done
    pp_fail "$pp_target is online, but takes no login."
}

# A card that is booting, as after an interrupted restart, may only need time.
! list_cards | grep -qx "$pp_target booting" || await_online
if is_due "$pp_restart_mpss" mpss || [ -e "$pp_restart_owed" ] || ! is_online "$pp_target"; then
    refuse_while_in_use
    as_root service mpss restart || pp_fail "The restart of mpss failed."
    rm -f "$pp_restart_owed"
    mark_done mpss
    await_online
    pp_tell "$pp_target is online"
    [ "$pp_driver" = never ] || card_has_driver || pp_tell "the sampling driver does not answer on $pp_target"
fi
