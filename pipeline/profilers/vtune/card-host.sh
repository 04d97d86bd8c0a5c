# What the host does with the card of a case. Every task of the case loads this file.
# It calls card_ssh from card.sh.
: "${pp_bin-}" "${pp_dir-}" "${pp_scratch_dir-}" # Inputs from task.sh.
: "${pp_target_script-}" "${pp_target-}" "${pp_has_files-}" "${pp_work-}" "${pp_uses_mpi-}" # Inputs from the case's script.
. "$pp_bin/card.sh"
pp_card_dir=/tmp/perfplan-$(id -u)/${pp_scratch_dir##*/}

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
    pp_say "pp_scratch_dir=$pp_card_dir pp_job=$pp_card_dir"
    pp_say "$pp_target_script"
    cat "$pp_bin/card-side.sh"
    pp_say "$* </dev/null; exit; }"
}

# Calls a function of card-side.sh there.
on_card() {
    print_card_script "$@" | card_ssh "$pp_target" sh -s
}

# The card's root is in RAM, so its own stamp tells whether a restart has taken the files.
stage_target() {
    on_card make_card_dir >/dev/null || return
    # The call `discard` runs no `init`, so it needs the PATH that leads to ssh.
    cat "$pp_bin/card.sh" "$pp_bin/card-discard.sh" >"$pp_scratch_dir/discard-cards.sh"
    pp_say "$PATH" >"$pp_scratch_dir/on-$pp_target"
    [ -n "$pp_has_files" ] || return 0
    if [ -n "$pp_target_script" ]; then
        pp_there=$pp_card_dir/work/${pp_work##*/}
    elif [ -n "$pp_uses_mpi" ]; then
        # The host's launcher starts the ranks under its own paths.
        pp_there=$pp_work
    else
        return 0
    fi
    read -r pp_host_stamp <"$pp_work.stamp"
    # A folder that the card has mounted from the host has no .copy beside it, and needs none.
    # shellcheck disable=SC2016
    case $(pp_say "$pp_there" | card_ssh "$pp_target" 'IFS= read -r there; cat "$there.copy" || ! test -d "$there" || echo mounted' 2>/dev/null) in
        *"$pp_host_stamp" | *mounted) return 0 ;;
    esac
    # shellcheck disable=SC2016
    (printf '%s\n' "$pp_there" "$pp_host_stamp" && cd "$pp_work" && tar -cf - .) | card_ssh "$pp_target" '
        IFS= read -r there && read -r stamp && rm -rf "$there" && mkdir -p "${there%/*}" && : >"$there.copy" &&
            mkdir "$there" && cd "$there" && tar -xof - && echo "$stamp" >"$there.copy"' || return
    pp_tell "files staged on $pp_target"
}

# VTune starts this in place of the program, since the host's environment doesn't reach the card.
write_launcher() {
    print_card_script launch_program |
        card_ssh "$pp_target" "cd $pp_card_dir && rm -f status stderr && cat >launch.sh && chmod +x launch.sh"
}

exec_on_target() {
    write_launcher && card_ssh "$pp_target" "$pp_card_dir/launch.sh"
}

finish_on_target() {
    on_card finish_run "$@"
}

# list_on_target FUNCTION: the paths that one of the case's functions lists on the card.
list_on_target() {
    on_card list_there "$1" | sed -n "s/^path /$pp_target:/p"
}

probe_target() {
    pp_note cards
    list_cards | sed 's/^/card /' >>"$pp_dir/facts"
    is_online "$pp_target" || return
    if ! pp_text=$(card_ssh "$pp_target" true 2>&1 </dev/null); then
        pp_note "card-login $(pp_say "$pp_text" | tail -n 1)"
        return 1
    fi
    pp_note "host-clock $(date +%s)"
    [ -z "$pp_uses_mpi" ] || on_card find_mpi_proxy "'$(find_program pmi_proxy)'" >>"$pp_dir/facts"
    on_card probe_card >>"$pp_dir/facts"
}
