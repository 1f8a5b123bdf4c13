import { useEffect, useState } from "preact/hooks";

let show: ((message: { text: string }) => void) | undefined;

/** Says briefly that something has been done. */
export const toast = (text: string) => show?.({ text });

export function Toasts() {
  const [message, setMessage] = useState<{ text: string }>();
  useEffect(() => {
    show = setMessage;
    const timer = setTimeout(() => setMessage(undefined), 3500);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div class="toasts" role="status">
      {message && <p>{message.text}</p>}
    </div>
  );
}

export async function copyLink(href: string) {
  try {
    await navigator.clipboard.writeText(href);
    toast("The link is copied");
  } catch {
    // There is no clipboard over plain HTTP, or without the user's leave.
    prompt("Copy this link", href);
  }
}
