# Removes a result's marks, or with the argument "all" the experiment's folder, from each card that it has used.
# A card that is down has lost them anyway.
# It calls card_ssh from card.sh.
: "${pp_id-}" "${pp_scratch_dir-}" # Inputs from the controller.
pp_command="rm -f awaited/$pp_id-*"
[ "$1" != all ] || pp_command="cd .. && rm -rf ${pp_scratch_dir##*/}"
for pp_file in "$pp_scratch_dir"/on-mic*; do
    (read -r PATH <"$pp_file" && card_ssh "${pp_file##*/on-}" "cd /tmp/perfplan-$(id -u)/${pp_scratch_dir##*/} && $pp_command")
done
