import { Component, type ReactNode } from 'react';
import { Notice } from '../ui/layout.tsx';

interface Props {
  location: string;
  children: ReactNode;
}

/** A page that cannot be drawn says so, and leaves the navigation working. React offers this only to a class. */
export class Boundary extends Component<Props, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override componentDidUpdate(before: Props): void {
    if (this.state.error && before.location !== this.props.location) this.setState({ error: undefined });
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <Notice tone="danger">This page could not be shown: {error.message}</Notice> : this.props.children;
  }
}
