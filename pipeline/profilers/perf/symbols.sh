# Looks up the functions, inlined ones too, and the lines at a recording's addresses. It follows export.sh.
# For each file with samples it prints "module STATE PATH", and then for each address "at KEY", followed with tabs by
# a function and its FILE:LINE, from the innermost outwards. A key is an offset in the file less a distance: "119a-1".
# The job remembers the answers for each build, so that it asks for no address twice. For hot.sh, "build" tells where,
# and after a tab the binary.
: "${pp_job-}" "${pp_dir-}" "${pp_run_dir-}" "${pp_signature-}" # Inputs from task.sh, with sign_path.
: "${pp_program-}" "${pp_kept_program-}" # Inputs from resolve.sh.
: "${pp_show_source-}" # Inputs from the case's script.

look_up_symbols() {
    list_addresses | while IFS=$(printf '\t') read -r pp_is_hot pp_is_nameless pp_module pp_keys; do
        pp_binary=$pp_module
        [ -z "${pp_kept_program-}" ] || [ "$pp_module" != "$pp_program" ] || pp_binary=$pp_kept_program
        # shellcheck disable=SC3013 # dash and BusyBox have -nt too
        if [ ! -f "$pp_binary" ]; then
            pp_say "module gone $pp_module"
        elif [ -e "$pp_run_dir/inputs" ] && [ "$pp_binary" -nt "$pp_run_dir/inputs" ] && [ -z "$(print_build_id "$pp_binary")" ]; then
            pp_say "module rewritten $pp_module"
        else
            pp_say "module present $pp_module"
            [ "$pp_is_nameless" = 0 ] || pp_say "source $(tell_source </dev/null)"
            [ "$pp_keys" = - ] || ! command -v addr2line >/dev/null || look_up_module </dev/null
        fi
    done
}

# Where a module without names comes from: "deb PACKAGE", "rpm PACKAGE", or its language. The job remembers it.
tell_source() {
    sign_path "$pp_binary" || return 0
    pp_memory=$pp_job/symbols/source-$pp_signature
    cat "$pp_memory" 2>/dev/null && return
    mkdir -p "$pp_job/symbols"
    pp_kind=$(tell_binary "$pp_binary")
    # Go's packages seldom have debug symbols. Debian lists some files under /lib, which is a link to /usr/lib.
    if [ "$pp_kind" = go ]; then
        pp_say go
    elif pp_package=$(dpkg-query --search "$pp_binary" "${pp_binary#/usr}" 2>/dev/null | grep -v '^diversion '); then
        pp_say "deb ${pp_package%%[:,]*}"
    elif pp_package=$(rpm --query --queryformat '%{NAME}' --file "$pp_binary" 2>/dev/null); then
        pp_say "rpm $pp_package"
    else
        pp_say "$pp_kind"
    fi | tee "$pp_memory"
}

# Prints for each file whether it has 2% of the self weight, whether it has 5% without names, its path, and its keys:
# that of each running frame, that of each call, which lies just before its return address, and the start of each
# symbol. A frame without a symbol has none, since perf withholds the symbols of a file that is not the one that ran.
list_addresses() {
    LC_ALL=C awk '
        function want(id, distance,    key) {
            key = offset[id] "-" distance
            if (within[id] != "" && !seen[path[id], key]++) keys[path[id]] = keys[path[id]] " " key
        }
        $1 == "frame" {
            split(substr($0, 7), part, "\t")
            id = part[1]; offset[id] = part[2]; within[id] = part[4]; path[id] = part[5]
            keys[path[id]]
            called[id] = 0
            want(id, within[id])
        }
        $1 == "stack" {
            leaf[$2] = path[$3]
            lacks_name[$2] = within[$3] == ""
            want($3, 0)
            for (i = 4; i <= NF; i++) if (!called[$i]++) want($i, 1)
        }
        $1 == "sample" && $2 { own[leaf[$5]] += $3; nameless[leaf[$5]] += $3 * lacks_name[$5]; all += $3 }
        END {
            for (file in keys)
                if (file ~ /^\/[^\/]/ && file !~ /^\/tmp\/perf-([0-9]+\.map|vdso.*)$|\.ko(\.[a-z]+)?$/)
                    print (own[file] >= all / 50) "\t" (nameless[file] > all / 20) "\t" file "\t" (keys[file] == "" ? "-" : keys[file])
        }' "$pp_dir/raw/samples.txt"
}

look_up_module() {
    pp_debug_file=$(find_debug_file)
    sign_path "$pp_debug_file" || return 0
    pp_known=$pp_job/symbols/$pp_signature
    { read -r pp_has_debug pp_shift <"$pp_known/layout"; } 2>/dev/null || describe_binary
    # A library's separate debug file takes long to read, and tells little of a library that hardly runs.
    [ "$pp_has_debug$pp_is_hot" != 00 ] || return 0
    [ -z "$pp_show_source" ] || printf 'build %s\t%s\n' "$pp_known" "$pp_binary"
    pp_missing=$pp_dir/missing
    pp_say "$pp_keys" | missing=$pp_missing LC_ALL=C awk -F '\t' '
        FILENAME !~ /answers[^\/]*$/ { for (i = split($0, keys, " "); i; i--) wanted[keys[i]]; next }
        substr($1, 4) in wanted { print; delete wanted[substr($1, 4)] }
        END { for (key in wanted) print key >ENVIRON["missing"] }' - "$pp_known"/answers*
    [ -s "$pp_missing" ] && pp_new=$(mktemp "$pp_known/new.XXXXXX") || return 0
    ask_addr2line | tee "$pp_new" && mv "$pp_new" "$pp_known/answers${pp_new##*.}"
    rm -f "$pp_missing"
}

# Prints the binary, or a copy of it from `symbols` that has debug information.
find_debug_file() {
    if [ -d "$pp_dir/build-ids" ] && pp_build_id=$(print_build_id "$pp_binary"); then
        pp_copies=$pp_dir/build-ids/.build-id/${pp_build_id%"${pp_build_id#??}"}/${pp_build_id#??}
        for pp_copy in "$pp_copies/debug" "$pp_copies/elf"; do
            ! readelf -SW "$pp_copy" 2>/dev/null | grep -q debug_info || { pp_say "$pp_copy" && return; }
        done
    fi
    pp_say "$pp_binary"
}

# Sets pp_has_debug and pp_shift. perf gives offsets in the file, and addr2line takes the addresses of the linker.
describe_binary() {
    mkdir -p "$pp_known" && : >>"$pp_known/answers"
    pp_has_debug=$(readelf -SW "$pp_debug_file" 2>/dev/null | grep -c -m 1 debug_info)
    pp_shift=$(LC_ALL=C readelf -lW "$pp_binary" 2>/dev/null | awk '$1 == "LOAD" && / R.E / { print $3 "-" $2; exit }')
    # addr2line gives an inlined C++ function of internal linkage the name of the symbol around it, if it finds one.
    if [ "$pp_has_debug" = 1 ] && pp_copy=$(mktemp "$pp_known/copy.XXXXXX"); then
        objcopy --strip-all --keep-section='.debug*' --remove-section=.dynsym "$pp_debug_file" "$pp_copy" 2>/dev/null &&
            mv "$pp_copy" "$pp_known/without-symbols" || rm -f "$pp_copy"
    fi
    pp_say "$pp_has_debug ${pp_shift:=0}" >"$pp_known/layout"
}

# Prints each missing key as a sum that gives its address. A symbol that the file has twice gives none.
list_sums() {
    { ! grep -q '^@' "$pp_missing" || nm --defined-only "$pp_debug_file" 2>/dev/null; } | awk -v shift="$pp_shift" '
        NF > 1 { if ($3 in start && start[$3] != $1) start[$3] = ""; else start[$3] = $1; next }
        !/^@/ { print "0x" $0 "+" shift; next }
        match($0, /\+0x[^+]*$/) { known = start[substr($0, 2, RSTART - 2)]; print (known == "" ? 0 : "0x" known substr($0, RSTART)) }
    ' - "$pp_missing"
}

# Where the symbols could not be taken away, at least the second answer for an address mostly has the right name.
ask_addr2line() {
    [ ! -e "$pp_known/without-symbols" ] || set -- "$pp_known/without-symbols"
    # shellcheck disable=SC2004 # it is an expression
    list_sums | while read -r pp_sum; do printf '%x\n%x\n' $(($pp_sum)) $(($pp_sum)); done |
        addr2line --addresses --functions --inlines --exe="${1:-$pp_debug_file}" 2>/dev/null | missing=$pp_missing awk '
        /^0x[0-9a-f]+$/ {
            if (is_second) print row
            if ((is_second = ++asked % 2 == 0) && (getline key <ENVIRON["missing"]) > 0) row = "at " key
            next
        }
        is_second { row = row "\t" $0 }
        END { if (is_second) print row }'
}
