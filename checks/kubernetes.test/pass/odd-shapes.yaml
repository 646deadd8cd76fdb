null
---
[1, 2]
---
just text
---
{apiVersion: v1, kind: [Pod], metadata: 1}
---
{apiVersion: v1, kind: List, items: [null, 1, {kind: Pod}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: [a]}, spec: {volumes: 1, containers: [null, {image: 1, securityContext: []}]}}
