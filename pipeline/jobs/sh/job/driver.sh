# VTune's sampling drivers: built and loaded on the host, or installed for the cards.
. "${0%/*}/task.sh"
[ "$pp_driver" != never ] || exit 0
. "$pp_bin/root.sh"
. "$pp_bin/vtune.sh"
enter_setup_folder
. "$pp_bin/init.sh"
prepare_profiler

# Its exit status also counts drivers that we don't need.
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
        pp_fail "The driver reaches $pp_card only through a restart. Add \`restart-mpss: if-needed\` to \`setup\`."
    pp_installer=$pp_vtune_root/bin64/k1om/micboot_install.sh
    [ -e "$pp_installer" ] || pp_fail "This VTune has no driver for a card: $pp_installer is missing."
    cd "${pp_installer%/*}" && as_root "$pp_installer" && : >"$pp_restart_owed" || exit
}

if [ -z "$pp_card" ]; then
    if is_due "$pp_driver" driver || { [ -n "$pp_uses_driver" ] && ! host_has_driver; }; then
        install_on_host
        mark_done driver
    fi
elif is_due "$pp_driver" card-driver; then
    install_on_cards
    mark_done card-driver
elif [ ! -e "$pp_restart_owed" ] && is_online "$pp_card" && ! card_has_driver; then
    install_on_cards
fi
