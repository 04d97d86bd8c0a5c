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
    on_card open_site >/dev/null || return
    # For `discard`, which runs no `init`.
    pp_say "$PATH" >"$pp_site/on-$pp_card"
    [ -n "$pp_has_files" ] || return 0
    if [ -n "$pp_card_script" ]; then
        pp_there=$pp_card_site/work/${pp_work##*/}
    elif [ -n "$pp_uses_mpi" ]; then
        # The host's launcher starts the ranks under its own paths.
        pp_there=$pp_work
    else
        return 0
    fi
    read -r pp_host_stamp <"$pp_work.stamp"
    # A folder that the card has mounted from the host has no .copy beside it, and needs none.
    # shellcheck disable=SC2016
    case $(pp_say "$pp_there" | card_ssh "$pp_card" 'IFS= read -r there; cat "$there.copy" || ! test -d "$there" || echo mounted' 2>/dev/null) in
        *"$pp_host_stamp" | *mounted) return 0 ;;
    esac
    # shellcheck disable=SC2016
    (printf '%s\n' "$pp_there" "$pp_host_stamp" && cd "$pp_work" && tar -cf - .) | card_ssh "$pp_card" '
        IFS= read -r there && read -r stamp && rm -rf "$there" && mkdir -p "${there%/*}" && : >"$there.copy" &&
            mkdir "$there" && cd "$there" && tar -xof - && echo "$stamp" >"$there.copy"' || return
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
