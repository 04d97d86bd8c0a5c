description: Where does Python's own web server spend its time under load?
command: python3 -m http.server --bind 127.0.0.1 8123
load:
  ready: curl -sf http://127.0.0.1:8123/
  command: curl -sf -w '\n%{time_total} s\n' 'http://127.0.0.1:8123/?[1-2000]' | awk '/ s$/ { sum += $1; n++ } END { print "latency:", sum / n }'
metrics:
  latency: 'latency: (\S+)'
