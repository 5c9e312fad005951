/** Sequences as a tree of tokens, so that a shared prefix is computed once. */

export class TokenNode {
  readonly children = new Map<number, TokenNode>();
  readonly position: number;
  /** Where the cache holds this token's keys and values, or -1. */
  slot = -1;

  constructor(
    readonly token = -1,
    readonly parent: TokenNode | null = null,
  ) {
    this.position = parent ? parent.position + 1 : -1;
  }

  child(token: number): TokenNode {
    let child = this.children.get(token);
    if (!child) {
      child = new TokenNode(token, this);
      this.children.set(token, child);
    }
    return child;
  }

  extend(tokens: Iterable<number>): TokenNode {
    let node: TokenNode = this;
    for (const token of tokens) node = node.child(token);
    return node;
  }
}

/** The descendants of `root`, depth first, skipping each subtree whose top `within` refuses. */
export function descendants(root: TokenNode, within: (node: TokenNode) => boolean = () => true): TokenNode[] {
  const order: TokenNode[] = [];
  const stack = [root];
  for (let node = stack.pop(); node; node = stack.pop()) {
    if (node !== root) order.push(node);
    for (const child of node.children.values()) if (within(child)) stack.push(child);
  }
  return order;
}
