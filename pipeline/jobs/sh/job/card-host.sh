# The host's dealings with the card of a case, $pp_card.
pp_card_site=/tmp/perfplan-$(id -u)/${pp_site##*/}

run_micctrl() {
    (PATH=$PATH:/usr/sbin:/sbin && exec micctrl "$@")
}

list_cards() {
    run_micctrl --status 2>/dev/null | sed -n 's/^\(mic[0-9]*\): \([a-z ]*[a-z]\).*/\1 \2/p'
}

is_online() {
    list_cards | grep -qx "$1 online"
}

print_card_script() {
    printf '#!/bin/sh\n{\n'
    cat "$pp_bin/lib.sh"
    pp_say "pp_site=$pp_card_site pp_job=$pp_card_site"
    pp_say "$pp_card_script"
    cat "$pp_bin/card-side.sh"
    pp_say "$* </dev/null; exit; }"
}

# Calls a function of card-side.sh there.
on_card() {
    print_card_script "$@" | card_ssh "$pp_card" sh -s
}

# The card's root is in RAM, so its own stamp tells whether a restart has taken the files.
stage_on_card() {
    pp_host_stamp=$(cat "$pp_work.stamp" 2>/dev/null)
    pp_answer=$(on_card open_site) || return
    [ -n "$pp_has_files" ] && [ -n "$pp_card_script" ] || return 0
    case $pp_answer in *"stamp $pp_host_stamp."*) return 0 ;; esac
    pp_there=$pp_card_site/work/${pp_work##*/}
    (cd "$pp_work" && tar -cf - .) | card_ssh "$pp_card" \
        "rm -rf $pp_there $pp_there.stamp && mkdir -p $pp_there && cd $pp_there && tar -xof - && echo $pp_host_stamp >$pp_there.stamp" ||
        return
    pp_tell "files staged on $pp_card"
}

# VTune starts this in place of the program, since the host's environment doesn't reach the card.
write_launcher() {
    print_card_script launch_program |
        card_ssh "$pp_card" "cd $pp_card_site && rm -f status stderr && cat >launch.sh && chmod +x launch.sh"
}

# These stand in for the case's own functions, which name paths on the card.
if [ -n "$pp_card_script" ]; then
    list_program() { on_card list_there list_program | sed -n "s/^path /$pp_card:/p"; }
    list_declared() { on_card list_there list_declared | sed -n "s/^path /$pp_card:/p"; }
    list_arguments() { on_card list_there list_arguments | sed -n "s/^path /$pp_card:/p"; }
fi
