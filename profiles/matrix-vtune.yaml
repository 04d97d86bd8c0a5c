description: Where does the time go, by VTune's hardware sampling?
extends: matrix-native.yaml
profiler: vtune
analysis: hotspots
knobs: {sampling-mode: hw, sampling-interval: 0.5, enable-stack-collection: true}
