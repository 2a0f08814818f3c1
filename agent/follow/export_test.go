package follow

// BatchesAtOnce lets tests write more than one commit takes.
const BatchesAtOnce = batchesAtOnce
