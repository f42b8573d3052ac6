apiVersion: example.tenure.dev/v1
kind: Widget
metadata: {name: a}
spec: {size: 1}
