# Names the hot code for sources.sh, from what export.sh and symbols.sh have written, and disassembles it.
# It calls list_sums from symbols.sh.
: "${pp_dir-}" "${pp_known-}" "${pp_binary-}" "${pp_new-}" # Inputs from sources.sh.

# The lines of each symbol with 0.5% of the self weight, and of at most 100 with the largest totals. The instructions of
# at most 10 with 1%, each named MODULE/START/LENGTH. The lengths are few, so that the next run asks for the same.
list_hot_code() {
    [ -s "$pp_dir/raw/symbols.txt" ] || return 0
    LC_ALL=C awk '
        function number(hex,    value, i) {
            for (i = hex ~ /^0x/ ? 3 : 1; i <= length(hex); i++) value = value * 16 + index("123456789abcdef", substr(hex, i, 1))
            return value + 0
        }
        function want(id, distance,    level, i, place, file) {
            for (i = split(answers[paths[id], offsets[id] "-" distance], level, "\t"); i > 2; i -= 2) {
                place = level[i]
                sub(/ \(discriminator [0-9]+\)$/, "", place)
                if (seen[paths[id], place]++ || !match(place, /:[1-9][0-9]*$/)) continue
                file = substr(place, 1, RSTART - 1) SUBSEP paths[id]
                lines[file] = lines[file] " " substr(place, RSTART + 1)
                if (total[symbols[id]] > heat[file]) heat[file] = total[symbols[id]]
            }
        }
        function take_largest(weights,    key, best) {
            for (key in weights) if (best == "" || weights[key] > weights[best]) best = key
            if (best != "") delete weights[best]
            return best
        }
        FILENAME ~ /symbols.txt$/ {
            if ($1 == "module") module = substr($0, length($1 $2) + 3)
            else if ($1 == "build") builds[module] = substr($0, 7)
            else if ($1 == "at") { split(substr($0, 4), part, "\t"); answers[module, part[1]] = $0 }
            next
        }
        $1 == "recording" { lane++ }
        $1 == "frame" {
            split(substr($0, 7), part, "\t")
            if (part[4] == "" || !(part[5] in builds)) next
            id = lane SUBSEP part[1]; offsets[id] = part[2]; withins[id] = part[4]; paths[id] = part[5]
            symbols[id] = part[5] SUBSEP (part[2] ~ /^@/ ? "@" part[3] : sprintf("%.0f", number(part[2]) - number(part[4])))
        }
        $1 == "stack" { stacks[lane, $2] = $0 }
        $1 == "sample" { weights[lane, $5] += $3; if ($2) { running[lane, $5] += $3; all += $3 } }
        END {
            for (stack in weights) {
                split(stack, part, SUBSEP)
                depth = split(stacks[stack], frames, " ")
                for (i = 3; i <= depth; i++) {
                    if (!((id = part[1] SUBSEP frames[i]) in symbols)) continue
                    if (counted[symbol = symbols[id]] != stack) total[symbol] += weights[stack]
                    counted[symbol] = stack
                    if (i == 3 && running[stack]) { own[symbol] += running[stack]; is_leaf[id] }
                }
            }
            for (symbol in own) if (own[symbol] >= all / 200) { is_hot[symbol]; if (own[symbol] >= all / 100) busy[symbol] = own[symbol] }
            for (symbol in total) if (total[symbol] >= all / 200) callers[symbol] = total[symbol]
            for (i = 0; i < 100 && (symbol = take_largest(callers)) != ""; i++) is_hot[symbol]
            for (id in symbols) {
                if (!((symbol = symbols[id]) in is_hot)) continue
                want(id, 0); want(id, 1); want(id, withins[id])
                if (!(id in is_leaf) || (within = number(withins[id])) > 200000) continue
                sampled[symbol] = sampled[symbol] " " within
                if (within > furthest[symbol]) furthest[symbol] = within
            }
            for (i = 0; i < 10 && (symbol = take_largest(busy)) != ""; i++) {
                split(symbol, part, SUBSEP)
                for (size = 4096; size < furthest[symbol] + 64; size *= 8);
                module = part[1]; sub(/.*\//, "", module)
                if (symbol in sampled) print "code\t" module "/" part[2] "/" size "\t" sampled[symbol] "\t" builds[part[1]]
            }
            for (i = 0; i < 100 && (file = take_largest(heat)) != ""; i++) {
                split(file, part, SUBSEP)
                print "file\t" part[1] "\t" lines[file] "\t" builds[part[2]]
            }
        }' "$pp_dir/raw/symbols.txt" "$pp_dir/raw/samples.txt"
}

# disassemble MODULE/START/LENGTH: prints "OFFSET SIZE ADDRESS TEXT" for each instruction, up to the next symbol.
# shellcheck disable=SC2034 # list_sums reads these
disassemble() (
    command -v objdump >/dev/null && read -r _ pp_shift <"$pp_known/layout" || exit
    pp_start=${1#*/} pp_missing=$pp_new.key pp_debug_file=$pp_binary
    case $pp_start in @*) pp_say "${pp_start%/*}+0x0" ;; *) printf '%x\n' "${pp_start%/*}" ;; esac >"$pp_missing"
    pp_start=$(($(list_sums)))
    rm -f "$pp_missing"
    [ "$pp_start" != 0 ] || exit
    LC_ALL=C objdump --disassemble --demangle --no-show-raw-insn --start-address="$pp_start" \
        --stop-address=$((pp_start + ${1##*/})) "$pp_binary" | LC_ALL=C awk -v start=$((pp_start % 16777216)) '
        /^[0-9a-f]+ <.*>:$/ && labels++ { exit }
        $1 ~ /^[0-9a-f]+:$/ {
            low = 0
            for (i = length($1) > 7 ? length($1) - 6 : 1; i < length($1); i++) low = low * 16 + index("123456789abcdef", substr($1, i, 1))
            sub(/:/, "", $1)
            at = (low - start + 16777216) % 16777216
            if (row != "") print before, at - before, row
            before = at; row = $0
        }
        END { if (row != "") print before, 0, row }'
)
