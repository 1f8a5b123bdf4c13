import type { ComponentType } from "preact";
import { useLoad } from "../api/hooks";
import { Await } from "./states";

/** A component whose code is fetched when it is first shown. */
export function lazy<P extends object>(load: () => Promise<ComponentType<P>>) {
  return function Lazy(props: P) {
    return <Await for={useLoad("code", load)}>{(Component) => <Component {...props} />}</Await>;
  };
}
