// Makes a double-click, and Enter pressed twice or held down, count once.
//
// Marking a button as busy is not enough: the node may answer between the two, and the second then meets
// whatever has taken the button's place, such as Resume, or the dialog that asks whether you are sure.

const doublePressMs = 500;

let clickedButton = false;
let lastKey = { key: "", timeStamp: 0 };

function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** @param {MouseEvent} event */
function dropSecondClick(event) {
  const onButton = Boolean(event.target.closest("button"));
  if (event.detail <= 1) clickedButton = onButton;
  else if (clickedButton || onButton) drop(event);
}

/** @param {KeyboardEvent} event */
function dropSecondPress(event) {
  const { key, timeStamp, target } = event;
  const again = event.repeat || (key === lastKey.key && timeStamp - lastKey.timeStamp < doublePressMs);
  const acts = key === "Enter" ? !target.matches("textarea") : key === " " && target.matches("button");
  lastKey = { key, timeStamp };
  if (again && acts) drop(event);
}

export function ignoreRepeats() {
  addEventListener("mousedown", dropSecondClick, { capture: true });
  addEventListener("click", dropSecondClick, { capture: true });
  addEventListener("keydown", dropSecondPress, { capture: true });
}
