"""Copies each labelled Secret of one namespace to all the others. A port of kopf_copier.py."""

import tenure
from tenure import Context, Meta, Namespace, Secret

HOME = "shared"
LABEL = "example.com/copy"
COPY_OF = "example.com/copy-of"

# kopf's copies name their source only in this annotation, as `namespace/name`.
COPIES = tenure.Owned(Secret, anywhere=True, adopt=lambda copy: copy.metadata.annotations.get(COPY_OF))


async def copy_to(namespace: str, source: Secret, ctx: Context) -> None:
    where = Meta(name=source.name, namespace=namespace, annotations={COPY_OF: f"{HOME}/{source.name}"})
    copy = await ctx.owns(Secret(metadata=where, type=source.type, data=source.data))
    # `owns` leaves other writers' keys alone, such as one that kopf copied and the source has since lost.
    if extra := set(copy.data or ()) - set(source.data or ()):
        await ctx.patch(copy, {"data": dict.fromkeys(extra)})


@tenure.controller(
    Secret,
    name="secret-copier",
    finalizer="kopf.zalando.org/KopfFinalizerMarker",
    serves=lambda secret: secret.namespace == HOME,
    reads=[Namespace],
    owns=[COPIES],
    patches=[Secret],
)
async def copy_everywhere(source: Secret, ctx: Context) -> None:
    if LABEL not in source.metadata.labels:
        return  # No copy is asked for, so any that exist are deleted.
    errors = []
    for namespace in await ctx.list(Namespace):
        if namespace.name != HOME and not namespace.deleting:
            try:
                await copy_to(namespace.name, source, ctx)
            except tenure.TenureError as error:
                errors.append(error)  # One namespace's own Secret or full quota must not hold up the rest.
    if errors:
        raise errors[0]
