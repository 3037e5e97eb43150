# Your own files: give data.network and data.cue, and data.targets or data.scheme.
name: custom
