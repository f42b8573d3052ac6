resources: [bases/numbers.yaml]
patches:
  - target: {name: slips.numbers.example.com}
    patch: |
      - op: add
        path: /spec/conversion
        value:
          strategy: Webhook
          webhook:
            conversionReviewVersions: [v1]
            clientConfig:
              service: {name: webhook-service, namespace: system, path: /convert}
