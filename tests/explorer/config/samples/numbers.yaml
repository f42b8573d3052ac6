# The Slip needs the conversion webhook and the Book the defaulting one. The Book has to come first and go last.
apiVersion: numbers.example.com/v1alpha1
kind: Slip
metadata: {name: a, namespace: somewhere}
spec: {fromName: main}
---
apiVersion: numbers.example.com/v1
kind: Book
metadata: {name: main}
spec: {}
