# Builds and loads VTune's sampling drivers on the host, or installs them for the cards.
# It calls is_online from card-host.sh.
: "${pp_driver-}" "${pp_wants_stacks-}" "${pp_restart_mpss-}" "${pp_target-}" "${pp_uses_driver-}" # Inputs from the case's script.
: "${pp_bin-}" # Inputs from task.sh.
: "${pp_vtune_root-}" "${pp_vtune_year-}" # Inputs from vtune.sh.
: "${pp_restart_owed-}" # Inputs from root.sh, with as_root, is_due, mark_done, card_has_driver.
. "${0%/*}/task.sh"
[ "$pp_driver" != never ] || exit 0
. "$pp_bin/root.sh"

# The output of the query decides, since its exit status also counts drivers that we don't need.
host_has_driver() {
    pp_loaded=$("$pp_vtune_root/sepdk/src/insmod-sep" -q 2>&1 | sed -n 's/^\([a-z]*\)[0-9_]* driver is loaded.*/\1/p')
    for pp_needed in pax sep; do
        pp_say "$pp_loaded" | grep -qx $pp_needed || return 1
    done
    # Later versions take stacks through perf.
    [ -z "$pp_wants_stacks" ] || [ "$pp_vtune_year" -gt 2018 ] || pp_say "$pp_loaded" | grep -qx vtsspp
}

install_on_host() {
    cd "$pp_vtune_root/sepdk/src" || exit
    pp_group=$(id -Gn | tr ' ' '\n' | grep -x vtune || id -gn)
    # Both end badly when just an optional driver does, so the query decides.
    as_root "$PWD/build-driver" -ni
    as_root "$PWD/insmod-sep" -r -g "$pp_group"
    host_has_driver || pp_fail "The sampling driver is still not loaded."
}

install_on_cards() {
    [ "$pp_restart_mpss" != never ] ||
        pp_fail "The driver reaches $pp_target only through a restart. Add \`restart-mpss: if-needed\` to \`setup\`."
    pp_installer=$pp_vtune_root/bin64/k1om/micboot_install.sh
    [ -e "$pp_installer" ] || pp_fail "This VTune has no driver for a card: $pp_installer is missing."
    cd "${pp_installer%/*}" && as_root "$pp_installer" && : >"$pp_restart_owed" || exit
}

if [ -z "$pp_target" ]; then
    if is_due "$pp_driver" driver || { [ -n "$pp_uses_driver" ] && ! host_has_driver; }; then
        install_on_host
        mark_done driver
    fi
elif is_due "$pp_driver" card-driver; then
    install_on_cards
    mark_done card-driver
elif [ ! -e "$pp_restart_owed" ] && is_online "$pp_target" && ! card_has_driver; then
    install_on_cards
fi
