"""The Resource Groups Tagging API. moto's would load every service, and misses what the layers keep."""

from __future__ import annotations

from collections.abc import Mapping

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Records


class TagIndex(Layer):
    def __init__(self, records: Records, layers: Mapping[str, Layer]) -> None:
        super().__init__(records)
        self._layers = layers

    def get_resources(self, x: Exchange) -> Data:
        [wanted] = x.given["ResourceTypeFilters"]
        service, _, type = wanted.partition(":")
        keys = {each["Key"] for each in x.given.get("TagFilters", ())}
        listed = [
            {"ResourceARN": arn, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}
            for arn, tags in self._layers[service.replace("elasticloadbalancing", "elbv2")]
            .by_arn(x.call.account, x.call.region)
            .items()
            if keys <= tags.keys() and (not type or arn.split(":", 5)[5].startswith((f"{type}:", f"{type}/")))
        ]
        return {"ResourceTagMappingList": listed}
