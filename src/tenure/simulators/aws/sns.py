"""What moto's SNS lacks: subscriptions that wait to be confirmed, and some refusals."""

from __future__ import annotations

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Records, Refusal, tags_in, used_of
from tenure.simulators.aws.iam import missing_role


class Sns(Layer):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self.unconfirmed: set[str] = set()
        """The ARNs of e-mail subscriptions. Nobody confirms one here."""

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for sns in used_of("sns", account, region):
            found |= {arn: dict(topic._tags) for arn, topic in sns.topics.items()}
            found |= {arn: {} for arn in sns.subscriptions}
        return found

    def create_topic(self, x: Exchange) -> Data:
        arn = f"arn:aws:sns:{x.call.region}:{x.call.account}:{x.given['Name']}"
        tags = self.resources(x.call.account, x.call.region).get(arn)
        if tags is not None and "Tags" in x.given and tags != tags_in(x.given["Tags"]):
            raise Refusal(
                "InvalidParameter", "Invalid parameter: Tags Reason: Topic already exists with different tags"
            )
        return x.forward()

    def set_topic_attributes(self, x: Exchange) -> None:
        if x.given["AttributeName"] == "Policy" and missing_role(x, x.given["AttributeValue"]):
            raise Refusal("InvalidParameter", "Invalid parameter: Policy Error: PrincipalNotFound")
        x.forward()
        if x.given["AttributeName"] == "FifoThroughputScope":
            self.records.shown[x.given["TopicArn"]]["FifoThroughputScope"] = x.given["AttributeValue"]

    def get_topic_attributes(self, x: Exchange) -> Data:
        return {"Attributes": self.records.over(x.given["TopicArn"], x.forward()["Attributes"])}

    def delete_topic(self, x: Exchange) -> None:
        x.forward()
        self.records.shown.pop(x.given["TopicArn"], None)

    def subscribe(self, x: Exchange) -> Data:
        reply = x.forward()
        if x.given["Protocol"].startswith("email"):
            self.unconfirmed.add(reply["SubscriptionArn"])
        return reply

    def get_subscription_attributes(self, x: Exchange) -> Data:
        is_pending = x.given["SubscriptionArn"] in self.unconfirmed
        return {"Attributes": x.forward()["Attributes"] | {"PendingConfirmation": str(is_pending).lower()}}

    def set_subscription_attributes(self, x: Exchange) -> None:
        if (x.given["AttributeName"], x.given.get("AttributeValue")) == ("RedrivePolicy", ""):
            raise Refusal("InvalidParameter", "Invalid parameter: RedrivePolicy: unable to parse it as JSON")
        x.forward()

    def list_subscriptions(self, x: Exchange) -> Data:
        listed = x.every(x.call.operation, **x.given)
        hidden = {"SubscriptionArn": "PendingConfirmation"}
        return {
            "Subscriptions": [e | hidden if e["SubscriptionArn"] in self.unconfirmed else e for e in listed]
        }

    list_subscriptions_by_topic = list_subscriptions

    def unsubscribe(self, x: Exchange) -> None:
        if x.given["SubscriptionArn"] in self.unconfirmed:
            raise Refusal(
                "InvalidParameter", "Cannot unsubscribe a subscription that is pending confirmation"
            )
        x.forward()
