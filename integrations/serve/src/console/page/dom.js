// Makes elements. Strings only ever become text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`The page has no #${id}.`);
  return element;
}

/** @type {(label: string, className: string, onClick: () => void) => HTMLButtonElement} */
export const button = (label, className, onClick) => {
  const element = make("button", className, label);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
};

/**
 * A fold whose content is made when it is first opened, since requests can be large.
 * @type {(label: string, content: () => Node) => HTMLDetailsElement}
 */
export const fold = (label, content) => {
  const element = make("details", "fold", make("summary", "", label));
  element.addEventListener("toggle", () => element.append(content()), { once: true });
  return element;
};

/** @type {(text: string) => HTMLElement} */
export const code = (text) => make("pre", "code", text);

/** @type {(value: unknown) => HTMLElement} */
export const json = (value) => code(JSON.stringify(value, null, 2));

/**
 * Parses JSON. An integer that a number would round is kept as it is written.
 * @template Shape
 * @param {string} text
 * @returns {Shape}
 */
export function parse(text) {
  const { rawJSON } = /** @type {{ rawJSON?: (text: string) => unknown }} */ (JSON);
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const exact = (_key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && rawJSON && context?.source
      ? rawJSON(context.source)
      : value;
  return /\d{16}/.test(text) ? JSON.parse(text, exact) : JSON.parse(text);
}

/** Indents a list or an object, and leaves any other text. @type {(text: string) => string} */
export const indent = (text) => {
  try {
    return /^\s*[[{]/.test(text) ? JSON.stringify(parse(text), null, 2) : text;
  } catch {
    return text;
  }
};

/** @type {(href: string, label: string) => HTMLElement} */
export const link = (href, label) => {
  if (!/^https?:\/\//.test(href)) return make("span", "", label);
  return Object.assign(make("a", "", label), { href, title: href, target: "_blank", rel: "noopener noreferrer" });
};

/** @type {(tokens: Token[]) => Node[]} */
export const markdown = (tokens) => {
  /** @type {HTMLElement[]} */
  const open = [make("div")];
  for (const token of tokens) {
    if (token === null) {
      open.pop();
    } else if (typeof token === "string") {
      open.at(-1)?.append(token);
    } else {
      const element = token.href ? link(token.href, "") : make(token.tag);
      if (token.start !== undefined) element.setAttribute("start", String(token.start));
      open.at(-1)?.append(element);
      open.push(element);
    }
  }
  return [...open[0].childNodes];
};

/** @type {(piece: Content) => HTMLElement} */
export const content = ({ text, image, document, link: file }) => {
  if (file) return link(file.url, file.url);
  const media = image ?? document;
  if (!media) return make("div", "plain", text ?? "");
  if (!/^image\/(png|jpeg|gif|webp)$/.test(media.media_type))
    return make("span", "chip", media.name ?? media.media_type);
  return Object.assign(make("img"), {
    src: `data:${media.media_type};base64,${media.base64}`,
    alt: "An attached image",
  });
};

/** @type {(milliseconds: number) => string} */
export const duration = (milliseconds) =>
  milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`;

/** @type {(usage: Usage) => string} */
export const spending = ({ input_tokens, output_tokens, cost }) => {
  const tokens = `${input_tokens.toLocaleString()} in · ${output_tokens.toLocaleString()} out`;
  return cost === null ? tokens : `${tokens} · $${cost.toFixed(cost < 0.01 ? 5 : 3)}`;
};
